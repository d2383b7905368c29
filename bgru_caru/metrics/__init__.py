"""Answers, their scores, and how sure those scores are."""
