"""Statistics on plain arrays. Samplers and searches see only ``z``, which is standard normal under the prior."""
