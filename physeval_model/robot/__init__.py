"""Profile, URDF, kinematics and servo."""
