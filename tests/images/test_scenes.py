import numpy as np
import pandas as pd
import pytest
import torch
from scipy.ndimage import gaussian_filter

from zoo.data.rows import Rows
from zoo.images.scenes import scene_groups


def groups_of(images, labels):
    pixels = torch.tensor(np.clip(images, 0, 255).astype(np.uint8))[:, None]
    rows = Rows(pixels, torch.zeros(len(pixels), 0, dtype=torch.long), torch.tensor(labels)[:, None].double())
    return pd.factorize(scene_groups(rows))[0]


@pytest.fixture
def pictures():
    noise = np.random.default_rng(0).normal(size=(40, 50, 50))
    return 128 + 600 * gaussian_filter(noise, (0, 4, 4))


@pytest.mark.parametrize("frames", [2, 6])
def test_frames_with_noise_a_shift_and_other_light_are_one_scene(pictures, frames):
    rng, scenes = np.random.default_rng(1), np.repeat(np.arange(40), frames)
    images = np.stack([pictures[scene, rng.integers(2) :, rng.integers(2) :][:48, :48] for scene in scenes])
    images += rng.normal(0, 8, images.shape) + rng.normal(0, 10, (len(images), 1, 1))
    assert groups_of(images, scenes % 2).tolist() == scenes.tolist()


def test_different_pictures_and_the_look_of_a_class_are_no_scenes(pictures):
    classes = np.arange(40) % 2
    assert groups_of(pictures, classes).tolist() == list(range(40))
    alike = pictures[classes] + np.random.default_rng(1).normal(0, 8, pictures.shape)
    assert groups_of(alike, classes).tolist() == list(range(40))


def test_the_frames_of_a_moving_camera_are_one_scene(pictures):
    images = np.stack([picture[:32, step : step + 32] for picture in pictures for step in range(6)])
    scenes = np.repeat(np.arange(40), 6)
    groups = pd.Series(groups_of(images, scenes % 2))
    assert groups.groupby(scenes).nunique().max() == 1
    assert groups.nunique() >= 30
