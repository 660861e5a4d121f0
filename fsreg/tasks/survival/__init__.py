"""Time to an event, with right censoring, under Cox's proportional hazards model."""
