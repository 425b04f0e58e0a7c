"""What a workspace may reach: models, secrets, programs and private hosts."""
