"""The bridge to ROS 2. It needs rclpy and the standard library, and nothing that inference does."""
