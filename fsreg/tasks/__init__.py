"""What is predicted. Each task owns all that depends on its kind of target."""
