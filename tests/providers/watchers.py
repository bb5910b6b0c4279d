import threading


class StoppedError(Exception):
    pass


class Recorder:
    """A watcher that stops the work once `stop_when(recorder)` is true."""

    def __init__(self, stop_when=lambda _: False):
        self.stop_when = stop_when
        self.reports = []
        self.thread = threading.current_thread()

    def progress(self, text, done=0, total=0):
        assert threading.current_thread() is self.thread
        self.reports.append((text, done, total))

    def check(self):
        assert threading.current_thread() is self.thread
        if self.stop_when(self):
            raise StoppedError

    def saw(self, start):
        return any(text.startswith(start) for text, _, _ in self.reports)
