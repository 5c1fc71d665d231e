"""An open-weights model that runs on this machine, on the mistral.rs engine."""
