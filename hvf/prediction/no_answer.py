"""The two ways in which a sound request for a prediction or a plan ends with no number."""


class NoPrediction(Exception):
    """The request is sound, but no number could be trusted."""


class NothingValidated(Exception):
    """The verdict is that no class is fit to predict with."""
