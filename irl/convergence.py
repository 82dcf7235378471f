"""How methods and learners say that they stopped early."""


class ConvergenceWarning(UserWarning):
    """A method or a learner stopped before it had found its answer."""
