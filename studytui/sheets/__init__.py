"""The one reader of the tables that users save: data to import, stimuli, personas and IDs."""
