"""Files that release 0.1.0 wrote, which every later version must still read."""
