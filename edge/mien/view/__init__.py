"""What a person looks at: the live page, drawings and plots, and the recording of a dataset."""
