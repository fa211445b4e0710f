"""The part of forgetting that runs inside a conversation. `manage.forget` does the erasing."""
