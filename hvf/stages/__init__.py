"""The paper's three stages, and prediction. Each works class by class, and each class's work is cached."""
