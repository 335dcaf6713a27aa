"""What the gates measure of shapes, trips and sensors, beyond what they measure of any table."""
