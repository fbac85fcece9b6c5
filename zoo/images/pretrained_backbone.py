"""Published weights as a source to fine-tune, like any saved model."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn, Self, cast

import numpy as np
import torch
from torch import nn

from zoo.data.preprocessing import TargetTransform
from zoo.data.schema import ImageForm, Schema
from zoo.errors import ZooError
from zoo.images.backbone_weights import read_backbone
from zoo.images.forms import LARGEST_KEPT, adapted_form, longest_side, with_chosen_crop
from zoo.images.image_set import ImageSet
from zoo.images.preprocessing import ImagePreprocessor
from zoo.images.reader import ImageReader
from zoo.models import Backbone
from zoo.models.pixels import WHITE
from zoo.models.registry import build, complete
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.fitted_model import SupervisedModel
from zoo.settings import Data

THUMBNAIL = 16  # pixels a side, for the baselines
ENLARGEMENT, STRIDE = 4, 32  # of small images, which gain little from more; a network's maps shrink by 32


@dataclass(repr=False, kw_only=True)
class PretrainedBackbone(ExamplePredictor):
    """A network of timm's or torchvision's, with a `module` and a `transform` but no classes to predict."""

    saved_kind = "backbone"

    name: str
    test_form: ImageForm  # in which its features are best; often larger than the one it was trained in

    @classmethod
    def named(cls, name: str | Path) -> Self:
        """Load "timm/NAME", "torchvision/NAME", "hf-hub:OWNER/NAME" or a timm folder."""
        published = read_backbone(name)
        form, classifier = published.form, published.classifier
        head = classifier if isinstance(classifier, nn.Linear) else None
        model = {"name": "backbone", "architecture": published.architecture, "options": published.options}
        architecture = complete(model, form.shape, head.out_features if head else 0)
        network, weights = cast(Backbone, build(architecture)), published.network.state_dict()
        network.body.load_state_dict({key: weights[key] for key in network.body.state_dict()})
        network.head = head or network.head

        inputs, schema = ImagePreprocessor(form, flat=False), Schema([], [], image=form)
        inputs.centre.copy_(WHITE * torch.tensor(published.mean))
        inputs.gain.copy_(1 / (WHITE * torch.tensor(published.std)))
        return cls(
            name=str(name),
            test_form=replace(published.test_form or form, thumbnail=THUMBNAIL),
            reader=ImageReader(schema),
            architecture=architecture,
            model=SupervisedModel(inputs, [network], TargetTransform(schema)).eval(),
            baselines={},
            metric="accuracy",
            fingerprints=np.arange(0),
        )

    def form_for(self, images: ImageSet, data: Data) -> ImageForm:
        """Return its `test_form`, unless the settings ask for another or the images are small."""
        own, network = adapted_form(self.test_form, images, data), cast(Backbone, self.model.network)
        form = own
        if data.image_size:
            height, width = np.broadcast_to(data.image_size, 2).tolist()
            form = replace(own, height=height, width=width)
            if network.width_at((height, width)) != network.n_features:
                raise ZooError(
                    f"{self.name} cannot take images of {width} × {height} pixels; its own are "
                    f"{own.width} × {own.height}. Leave out data.image_size."
                )
        if (longest := longest_side(images)) <= LARGEST_KEPT:  # such an image has no margin to crop
            form = replace(form, crop=1.0, squeeze=True)
            side = STRIDE * max(2, math.ceil(ENLARGEMENT * longest / STRIDE))
            if not data.image_size and side < own.height and network.width_at((side, side)):
                form = replace(form, height=side, width=side)
        return with_chosen_crop(form, data)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ZooError(
            f"{self.name} has yet to learn your classes: zoo finetune {self.name} data.path=FOLDER. "
            "In Python, zoo.create_model gives its network as it is."
        )

    predict = evaluate = graph = output_names = state = _refuse

    @classmethod
    def from_state(cls, *arguments: Any) -> NoReturn:
        raise NotImplementedError("Only a fine-tuned backbone is saved.")
