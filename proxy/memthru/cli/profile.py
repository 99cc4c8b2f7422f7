"""`memthru profile`."""

from memthru.cli.options import Options
from memthru.cli.output import table


def profile(options: Options) -> None:
    """Show what every new chat is told about the user.

    Correct a line with `memthru notes edit ID`; `--role detail` takes it out of the profile.
    """
    with options.here() as here:
        found = here.profile()
        rows = [(line.note.id, line.note.day(here.zone), str(line.role), line.text) for line in found.lines]
        rows += [(pin.id, pin.day(here.zone), "pin", pin.text) for pin in found.pins]
        if rows:
            text = f"{table(('ID', 'DATE', 'ROLE', 'TEXT'), rows)}\n{found.tokens} of {found.budget} tokens"
        elif found.budget:
            text = f"The profile of {options.space} is empty. It builds itself from what the user says."
        else:
            text = f"The profile is turned off in the policy {here.policy.name}."
        options.show(found.public(), text)
