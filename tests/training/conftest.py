import numpy as np
import pytest
import torch

from zoo.data.preprocessing import TablePreprocessor, TargetTransform
from zoo.models import MLP
from zoo.prepare import prepare
from zoo.settings import Data, Settings
from zoo.training.members import Member


@pytest.fixture
def make_members(homes):
    """Make members that differ in their rows, in how many they have, and in preprocessing."""

    def make_members(target="price", network=None, sizes=(70, 73, 66)):
        dataset = prepare(Settings(data=Data(target=target)), homes)
        members = []
        for seed, size in enumerate(sizes):
            order = np.random.default_rng(seed).permutation(len(homes))
            train = dataset.rows[order[:size]]
            inputs = TablePreprocessor(dataset.schema).fit(train, "robust")
            targets = TargetTransform(dataset.schema).fit(train.targets, "standard")
            shape = {"n_inputs": inputs.width, "n_outputs": targets.width}
            module = (
                network(**shape)
                if network
                else MLP(**shape, hidden_sizes=[6, 5], skip=True, input_scale=True)
            )
            weights = torch.tensor([0.5, 1.5 + seed]) if dataset.schema.labels else None
            members.append(Member(module, inputs, targets, order[:size], order[100 + seed :], weights, seed))
        return members, dataset.rows

    return make_members
