"""A scripted back end, which records every prompt that it is given."""

from curbside.models import Backend, Choice, Reply


class Scripted(Backend):
    """`script(ask, picture)` gives the probability of "yes", a favourite option, probabilities, or None."""

    def __init__(self, name):
        self.name, self.calls, self.kind = name, [], "chest"
        self.script = lambda ask, picture: None
        self.reply = lambda request, picture: "Mass."

    def identity(self):
        return {"model": f"scripted:{self.name}", "revision": "1", "dtype": "none", "preprocessing": "none"}

    def choose(self, picture, asks):
        self.calls += [(picture, ask) for ask in asks]
        return [Choice(probabilities=self._probabilities(ask, picture)) for ask in asks]

    def write(self, picture, requests):
        self.calls += [(picture, request) for request in requests]
        return [Reply(text=self.reply(request, picture)) for request in requests]

    def _probabilities(self, ask, picture):
        said = self.kind if "part of the body does" in ask.question else self.script(ask, picture)
        if isinstance(said, dict):
            return said
        if not ask.lettered:
            yes = 0.9 if said is None else said
            return {option: yes if option.lower() == "yes" else 1 - yes for option in ask.options}
        favourite = said if said in ask.options else min(ask.options)
        return {option: 0.95 if option == favourite else 0.05 / (len(ask.options) - 1) for option in ask.options}
