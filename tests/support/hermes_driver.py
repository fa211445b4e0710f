"""The child process of `scripted_hermes.HermesChat`: one real agent, driven by JSON lines."""

import json
import os
import sys


def build_agent(url, database, **options):
    from run_agent import AIAgent

    return AIAgent(
        provider="custom",
        base_url=url,
        api_key="unused",
        model="scripted",
        session_db=database,
        skip_context_files=True,
        quiet_mode=True,
        **options,
    )


def main(url, options):
    # Whatever Hermes or a plugin prints goes to stderr.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from hermes_state import SessionDB

    database = SessionDB()
    agent = build_agent(url, database, **options)
    history = database.get_messages_as_conversation(agent.session_id)
    print(json.dumps(agent.session_id), file=replies, flush=True)
    for line in sys.stdin:
        command, text, keywords = json.loads(line)
        result = None
        if command == "say":
            turn = agent.run_conversation(text, conversation_history=list(history), **keywords)
            history = turn["messages"]
            if flush := getattr(agent._memory_manager, "flush_pending", None):
                flush(timeout=10)
        elif command == "run":
            exec(text, names := {"agent": agent, "database": database, **keywords})
            result = names.get("result")
        else:
            asked = [
                row for row in database.get_messages(agent.session_id) if row["role"] == "user"
            ]
            database.rewind_to_message(agent.session_id, asked[-1]["id"])
            history = database.get_messages_as_conversation(agent.session_id)
        print(json.dumps(result), file=replies, flush=True)
    agent.shutdown_memory_provider(history)
    agent.close()
    database.close()


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
