"""What a job runs on: GPUs, their sharing, memory and threads."""
