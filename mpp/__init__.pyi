from .study.evaluate import evaluate as evaluate
from .detector.detect import detect as detect
from .detector.model import Model as Model
from .detector.model_file import load_model as load_model
from .detector.simulate import simulate as simulate
