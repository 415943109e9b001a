"""Computes the fraction of the peak learning rate that a step uses. Steps count from 0."""

from pairedrl.config import TrainingSettings

_WARM_UP = 0.05


def rate_factor(step: int, total: int, settings: TrainingSettings) -> float:
    """Returns the pair model's fraction, which its settings shape."""
    if step < settings.warmup_steps:
        return (step + 1) / settings.warmup_steps
    return 1.0 if settings.schedule == "constant" else (total - step) / (total - settings.warmup_steps)


def triangle_factor(step: int, total: int) -> float:
    """Returns the detector's and the labeller's fraction: it rises for a twentieth of the steps, then falls to 0."""
    return min((step + 1) / (_WARM_UP * total), (1 - step / total) / (1 - _WARM_UP), 1)
