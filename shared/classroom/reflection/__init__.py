"""Lesson 2: its samples, scoring, views, widgets and exercises."""
