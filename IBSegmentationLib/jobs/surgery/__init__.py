"""The parts of updating a plan: comparing the two scans, finding the cavity, and carrying segments over."""
