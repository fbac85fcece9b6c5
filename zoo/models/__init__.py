"""The architectures, as plain `nn.Module`s that import torch and nothing heavier."""

from zoo.models.autoencoder import Autoencoder, StackedAutoencoder
from zoo.models.backbone import Backbone
from zoo.models.blend import Blend
from zoo.models.cascade import CascadeCorrelation
from zoo.models.convnet import ConvNet
from zoo.models.dbn import DBN
from zoo.models.dropconnect import DropConnect
from zoo.models.elman import Elman
from zoo.models.embedding import PiecewiseLinear
from zoo.models.ensemble import Ensemble
from zoo.models.forecaster import QuantileForecaster
from zoo.models.gru import GRU
from zoo.models.image_model import ImageModel
from zoo.models.jordan import Jordan
from zoo.models.knn import KNN
from zoo.models.lenet import LeNet5
from zoo.models.linear import Linear
from zoo.models.lstm import LSTM
from zoo.models.mlp import MLP
from zoo.models.network import Network
from zoo.models.parzen import GRNN, PNN
from zoo.models.perceptron import Perceptron
from zoo.models.pixels import PixelScaling
from zoo.models.polynomial import Polynomial
from zoo.models.rbf import RBFNetwork
from zoo.models.rbm import RBM
from zoo.models.readout import Readout
from zoo.models.registry import MODELS
from zoo.models.restorer import Restorer
from zoo.models.spec import ModelSpec

__all__ = [
    "DBN",
    "GRNN",
    "GRU",
    "KNN",
    "LSTM",
    "MLP",
    "MODELS",
    "PNN",
    "RBM",
    "Autoencoder",
    "Backbone",
    "Blend",
    "CascadeCorrelation",
    "ConvNet",
    "DropConnect",
    "Elman",
    "Ensemble",
    "ImageModel",
    "Jordan",
    "LeNet5",
    "Linear",
    "ModelSpec",
    "Network",
    "Perceptron",
    "PiecewiseLinear",
    "PixelScaling",
    "Polynomial",
    "QuantileForecaster",
    "RBFNetwork",
    "Readout",
    "Restorer",
    "StackedAutoencoder",
]
