"""Every call that depends on the operating system. The branches for macOS are tested only by imitation."""
