from .ensemble import Ensemble
from .observers.heldout import held_out_scores
from .observers.strategies import *
from .observers.channels import *
from .roc.empirical import *
from .roc.binormal import *
