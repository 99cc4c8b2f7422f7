"""Playing a scripted story through the real proxy: the scoreboard and the demo."""
