"""The thresholds that docs/ promises. They decide what is a fault and what is noise, and are no part of the physics."""

WAIT_TIME_SHARE, WAIT_SHARE = 0.01, 0.2
DISCARDS = 10
RESEND_SHARE, CNP_SHARE, MARKED_SHARE = 1e-5, 0.1, 0.25
PAUSED_SHARE, PAUSE_STORM_SHARE = 0.05, 0.5
SLOW_SHARE = 0.2
# A fault is at least this many times its threshold, and noise at most the threshold divided by it.
MARGIN = 1.1


def errors_allowed(gigabits: int, seconds: int, is_roce: bool) -> float:
    """In a watch of under 12 minutes, on HDR InfiniBand or on Ethernet below 200G."""
    return min(1e-12 * gigabits * 1e9 * seconds, 28.8 if is_roce else 2.88)
