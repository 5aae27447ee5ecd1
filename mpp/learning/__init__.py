"""Teaching the voting network. Only this package needs PyTorch, the extra `learn`."""
