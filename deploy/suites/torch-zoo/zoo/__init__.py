"""Runs one model eagerly and under torch.compile, and reports its accuracy or its speed."""
