"""The parts of cudcore_torch.py, which the build joins into the one file that users copy."""
