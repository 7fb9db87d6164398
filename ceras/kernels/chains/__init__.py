"""Short launches that wait for each other, as one kernel. A launch takes longer than they do.

Each work-group draws numbered tickets until none is left. A ticket stands for a share of one stage,
and is served once those of all earlier launches are done. Whoever holds those is already running,
so no work-group waits for one that has yet to start.
"""
