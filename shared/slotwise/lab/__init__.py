"""One simulated hospital, the desks that book its patients, and what they are measured by."""
