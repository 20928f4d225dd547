"""The actions of the keys, with one controller for each subject. None of them imports another."""
