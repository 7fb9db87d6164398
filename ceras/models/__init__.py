"""Models: layers that can be trained."""

from ceras.models.cloning import clone_model
from ceras.models.files import load_model, model_from_json, save_model
from ceras.models.model import Model
from ceras.models.sequential import Sequential
from ceras.models.surgery import retarget
from ceras.models.transfer import transfer_weights

__all__ = [
    "Model",
    "Sequential",
    "clone_model",
    "load_model",
    "model_from_json",
    "retarget",
    "save_model",
    "transfer_weights",
]
