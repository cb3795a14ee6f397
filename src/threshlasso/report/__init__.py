"""Results for people: the terminal summary, plots and the HTML page."""
