"""The Python end of Bellows' link to Gymnasium. It runs on Python 3.9 and later."""
