from django.dispatch import Signal

# Sent with `proposal` once an approval, or its undoing, has changed the user's files.
files_changed = Signal()
