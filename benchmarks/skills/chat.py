"""A personal folder and short chat messages, which the public data lacks. All model-labelled."""

# Name: description, body, and messages that want the skill.
SKILLS = {
    "deploy-site": (
        "Deploy the site to staging or production, or roll a release back.",
        "Run the tests, then `make deploy`. If the smoke test fails, run `make rollback`.",
        ["How do I deploy the staging site?", "roll back the last release", "deploy please"],
    ),
    "restore-database": (
        "Restore the PostgreSQL database from a backup, or get back rows that were deleted.",
        "Load the newest dump beside the live database with pg_restore, and copy the rows back.",
        ["I deleted the orders table by mistake, do we have a backup?", "restore last night's db"],
    ),
    "renew-certificate": (
        "Renew a TLS certificate that has expired or is about to, and fix HTTPS warnings.",
        "Run certbot renew, reload nginx and check the expiry date with curl.",
        ["the browser says our certificate expired", "getting an https warning on the shop"],
    ),
    "tides": (
        "Tide tables for ports and harbours.",
        "Look up high and low water in the almanac, and correct for summer time.",
        ["when is high tide in Falmouth tomorrow?", "tides for Saturday"],
    ),
    "weather": (
        "Get the current weather and the forecast for a place.",
        "Fetch the forecast. Report temperature, rain and wind.",
        ["what's the weather like in Porto?", "will it rain tomorrow?"],
    ),
    "arxiv": (
        "Search arXiv for academic papers by keyword, author or category.",
        "Query the API, and list title, authors and abstract for each paper.",
        ["find recent papers on diffusion models", "anything new on arxiv about protein folding?"],
    ),
    "github-pr-review": (
        "Review a pull request on GitHub: read the diff and leave inline comments.",
        "Use gh pr diff. Look for bugs and missing tests, then approve or request changes.",
        ["can you review PR 412?", "look over this pull request and tell me what's wrong with it"],
    ),
    "youtube-transcript": (
        "Fetch the transcript of a YouTube video and summarise it.",
        "Download the captions, join them into paragraphs, and keep the time stamps.",
        ["summarise this youtube video for me", "I need the transcript of that talk"],
    ),
    "expense-report": (
        "File an expense report from receipts for reimbursement.",
        "Read each receipt's date, merchant and amount into the spreadsheet, and send it in.",
        ["here are my receipts from the Berlin trip, can you file them", "do my expenses"],
    ),
    "meal-plan": (
        "Plan the week's meals and write the shopping list.",
        "Choose five dinners, two of them vegetarian. Group the groceries by aisle.",
        ["plan meals for next week", "make me a shopping list for five dinners"],
    ),
    "water-plants": (
        "When and how much to water the house plants.",
        "The fern wants water twice a week, the cactus once a month.",
        ["should I water the plants today?", "how often does the fern need water"],
    ),
    "pdf-forms": (
        "Fill in, merge and split PDF files, and extract their text or tables.",
        "Use pypdf for pages and form fields, and OCR for scans.",
        ["merge these two pdfs", "pull the tables out of report.pdf and give me a csv"],
    ),
    "smart-lights": (
        "Control Philips Hue lights: on, off, brightness, colour and scenes.",
        "Find the room, then set its lamps. To dim, lower the brightness.",
        ["turn off the kitchen lights", "dim the bedroom lights to 20%"],
    ),
    "calendar": (
        "Create, move and list events and meetings in the calendar.",
        "Check for clashes before you book or reschedule, and invite the attendees.",
        ["what's on my calendar on Friday?", "move my 3pm meeting to tomorrow"],
    ),
    "inbox-triage": (
        "Sort unread email, archive newsletters and draft replies.",
        "List unread mail. Flag what needs an answer, and never send without asking.",
        ["go through my unread emails", "clean up my inbox"],
    ),
    "sourdough": (
        "Bake sourdough bread and look after the starter.",
        "Feed the starter with equal flour and water. Let the dough rise overnight.",
        ["my sourdough didn't rise, what went wrong?", "I want to bake bread this weekend"],
    ),
    "docker-debug": (
        "Debug a Docker container that crashes, restarts or will not start.",
        "Read docker logs and the exit code. Exit 137 means that it ran out of memory.",
        ["my container keeps restarting", "docker exits with 137 right after I start it"],
    ),
    "release-notes": (
        "Write release notes and a changelog from git commits.",
        "List the commits since the last tag, and group them into features and fixes.",
        ["write the changelog for 2.4", "draft release notes from the commits since Monday"],
    ),
    "spotify": (
        "Play, pause and queue music on Spotify, and edit playlists.",
        "Search for the song, album or artist, and start it on the active device.",
        ["play some jazz on spotify", "add this song to my running playlist"],
    ),
    "invoice": (
        "Create an invoice for a client and chase late payments.",
        "Number it in sequence, add the hours and VAT, and send a reminder after 30 days.",
        ["invoice Acme for 12 hours", "the client still hasn't paid, chase them"],
    ),
}

# Messages that want none of them. Many share a word with one.
UNRELATED = [
    "What is the capital of Australia?",
    "tell me a joke",
    "who won the world cup in 2018",
    "I'm feeling a bit tired today",
    "how many ounces in a pound",
    "translate good luck into French",
    "what is the speed of light",
    "at what temperature does water boil on Everest",
    "write a haiku about autumn",
    "what do you think about free will",
    "my sister is visiting next week",
    "explain how vaccines work",
    "can you make that shorter",
    "no, the other one",
    "why did you do that?",
    "try again",
    "what did we talk about yesterday",
    "recommend a good novel",
    "is a tomato a fruit",
    "who wrote the play Hamlet",
    "when was the first Star Wars film released",
    "how do I get a copy of my birth certificate",
    "what's 15% of 240",
    "I have no plan for the holidays yet",
    "how do I tie a bowline",
    "list the planets in order",
    "my back hurts after running",
    "what's a good name for a cat",
    "how do I reverse a list in Python",
    "help me understand compound interest",
    "where is the site of ancient Troy",
    "the table in the kitchen is wobbly",
    "nice meeting you",
    "that was a smart move",
    "give me three ideas for a birthday present",
    "how long should I boil an egg",
    "what time is it in Tokyo",
    "fix the grammar in this sentence: me and him goes there",
    "are you an AI?",
    "let's start over",
]
