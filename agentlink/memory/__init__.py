"""Records a project's past work (tasks, decisions, known errors) as memories, and stores, searches and forgets them."""
