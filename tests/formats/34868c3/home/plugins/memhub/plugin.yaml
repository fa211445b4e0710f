name: memhub
kind: standalone
description: Notes, skills and any other memory provider, all at once
