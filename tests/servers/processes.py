import psutil


def is_alive(pid):
    """An orphan that has ended stays a zombie where nothing reaps it, as in a container."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
