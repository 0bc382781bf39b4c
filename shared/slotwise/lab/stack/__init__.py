"""What `slotwise bench` measures, on services that it starts in a namespace of its own."""
