"""The workers of histosignal. Package files import nothing, so a task is staged with only the modules that it uses."""
