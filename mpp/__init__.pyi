from .study.evaluate import evaluate as evaluate
