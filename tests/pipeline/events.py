"""Reading what a run did from its events."""


def materializations(result):
    """Each asset's last materialization, by its key after the dataset's name."""
    return {
        "/".join(event.asset_key.path[1:]): event.materialization for event in result.get_asset_materialization_events()
    }


def values(materialization):
    return {name: entry.value for name, entry in materialization.metadata.items()}


def computed(result):
    """The steps that could not be reused, with the SQL models as one."""
    return {key.split("/")[0] for key, made in materializations(result).items() if values(made).get("reused") is False}


def drawn(result):
    tiles = [event.materialization for event in result.get_asset_materialization_events() if event.partition]
    return {tile.partition for tile in tiles if values(tile)["drawn"]}


def failed_checks(result):
    return {check.check_name: check for check in result.get_asset_check_evaluations() if not check.passed}


def errors(result):
    return " ".join(event.step_failure_data.error.to_string() for event in result.all_events if event.is_step_failure)
