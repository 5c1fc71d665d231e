"""Lesson 1: its prompts, outcomes, widgets and exercises."""
