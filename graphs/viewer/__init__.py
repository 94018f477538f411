"""A graph for people to read: a listing for the terminal, and a page for the browser."""

from graphs.viewer.frames import frame_listing, frame_page
from graphs.viewer.listing import listing
from graphs.viewer.page import page
