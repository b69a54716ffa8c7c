"""The jobs that users do on volumes in patient space. Files and MRML nodes both come through here."""
