name: memhub
kind: exclusive
description: Notes, skills and any other memory provider, all at once
